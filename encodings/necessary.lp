% Necessary observations: those in every prime implicant. Yu, Ignatiev and Stuckey 2023.
%
% Input:   observation/1, domain/2, explanandum/1, current/2, forces/3 from forces.lp
% Output:  necessary/1, one observation in each answer set
% Options: 0

% Set one observation free, and keep all the others.
{ necessary(O) : observation(O) } = 1.
box(rest).
allowed(rest,O,V) :- current(O,V).
allowed(rest,O,V) :- necessary(O), domain(O,V).

% They do not force the decision, so no part of them does: every implicant needs that one.
:- explanandum(E), current(E,V), forces(rest,E,V).

#show necessary/1.
