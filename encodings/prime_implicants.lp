% Prime implicant explanations: Shih et al. 2018; Albini et al. 2020, Definition 4.
%
% Input:   observation/1, domain/2, explanandum/1, current/2, forces/3 from forces.lp
% Output:  keep/1, one prime implicant in each answer set
% Options: 0 --heuristic=Domain --enum-mode=domRec --project

% Keep some of the instance's observations.
{ keep(O) } :- observation(O).
_kept(O,V) :- keep(O), current(O,V).

% They describe a box of evaluations: kept observations have their values, and the rest are free.
box(implicant).
allowed(implicant,O,V) :- observation(O), current(O,V).
allowed(implicant,O,V) :- observation(O), domain(O,V), not keep(O).

% No evaluation in that box may give the explanandum another value.
:- explanandum(E), current(E,V), not forces(implicant,E,V).

% What is kept is minimal under set inclusion.
#heuristic _kept(O,V). [1,false]
#project _kept/2.

#show keep/1.
