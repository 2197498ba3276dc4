% Points: possible inputs that the solver chooses, however the classifier is represented.
%
% Input:  point/1, and any alike(P,Q,O): the points P and Q give observation O the same value
% Output: value(P,O,V): P gives observation O the value V
%         decides(P,C,V): P gives classification C the value V

#include "forces.lp".
#defined point/1.
#defined alike/3.

% A point gives each observation one value.
{ value(P,O,V) : domain(O,V) } = 1 :- point(P), observation(O).

% Points that are alike give it the same one. A value that either has lost is lost to both.
:- alike(P,Q,O), point(Q), value(P,O,V), not value(Q,O,V).
:- alike(P,Q,O), point(P), value(Q,O,V), not value(P,O,V).

% Whichever representation the facts hold derives decides/3, and
% _evaluated(P): the classifier has an evaluation at P.
#include "points/table.lp".
#include "points/diagram.lp".
#include "points/weights.lp".
#include "points/trees.lp".
#include "points/network.lp".

:- point(P), not _evaluated(P).
