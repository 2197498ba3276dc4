% Recourse: every cheapest change that flips the decision.
%
% Input:   observation/1, domain/2, explanandum/1, current/2, forces/3 from forces.lp, and optionally
%          cost(O,V,C): changing O to V costs C; forbidden(O,V); max_changes/1; wanted/1, the value to reach
% Output:  change/2, one recourse in each optimal answer set
% Options: 0 --opt-mode=optN --quiet=1

#defined cost/3.
#defined forbidden/2.
#defined max_changes/1.
#defined wanted/1.

% Give some observations new values, of those that are open to them.
{ change(O,V) : domain(O,V), not current(O,V), not forbidden(O,V) } 1 :- observation(O).
_changed(O) :- change(O,_).
:- max_changes(N), #count{ O : _changed(O) } > N.

% The others stay as they are.
box(recourse).
allowed(recourse,O,V) :- change(O,V).
allowed(recourse,O,V) :- current(O,V), not _changed(O).

% The result is an evaluation that gives the explanandum another value: the wanted one, if there is one.
:- explanandum(E), current(E,V), forces(recourse,E,V).
:- explanandum(E), wanted(V), not forces(recourse,E,V).

% The changes cost as little as can be. One with no stated cost costs 1.
_charge(O,C) :- change(O,V), cost(O,V,C).
_charge(O,1) :- change(O,V), not cost(O,V,_).
#minimize{ C,O : _charge(O,C) }.

#show change/2.
