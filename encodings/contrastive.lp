% Contrastive explanations: the least that must change for the decision to change.
%
% Input:   observation/1, domain/2, explanandum/1, current/2, forces/3 from forces.lp,
%          and optionally wanted/1, the value that the explanandum should take
% Output:  change/2, one explanation in each answer set
% Options: 0 --heuristic=Domain --enum-mode=domRec --project

#defined wanted/1.

% Give some observations new values.
{ change(O,V) : domain(O,V), not current(O,V) } 1 :- observation(O).
_changed(O) :- change(O,_).

% The others stay as they are.
box(contrast).
allowed(contrast,O,V) :- change(O,V).
allowed(contrast,O,V) :- current(O,V), not _changed(O).

% The result is an evaluation that gives the explanandum another value: the wanted one, if there is one.
:- explanandum(E), current(E,V), forces(contrast,E,V).
:- explanandum(E), wanted(V), not forces(contrast,E,V).

% The set of changed observations is minimal under set inclusion.
#heuristic _changed(O). [1,false]
#project _changed/1.

#show change/2.
