% The other question about a box: whether some value is out of its reach.
%
% Input:  box/1, allowed/3, and a classifier for forces.lp
% Output: avoids(Box,C,V): no evaluation in the box gives classification C the value V

#include "forces.lp".
#defined _gives/3.
#defined _reaches/2.
#defined _leaf/3.
#defined _prior/2.
#defined _on_demand/0.

% A table or a diagram shows which values a box attains.
_attains(Box,C,V) :- _gives(Box,C,V).
_attains(Box,C,V) :- _reaches(Box,N), _leaf(N,C,V).

% Weights show it for two classes: to attain one is to escape the other.
_by_weights(C) :- classification(C), _prior(_,_), #count{ V : domain(C,V) } = 2.
_attains(Box,C,V) :- _by_weights(C), _escapes(Box,C,W), domain(C,V), V != W.

% Otherwise aspx's propagator gives each of these atoms its truth.
_searched(C) :- classification(C), _on_demand.
_searched(C) :- classification(C), _prior(_,_), not _by_weights(C).
#external _attained(Box,C,V) : box(Box), _searched(C), domain(C,V). [free]
_attains(Box,C,V) :- _attained(Box,C,V).

avoids(Box,C,V) :- box(Box), classification(C), domain(C,V), not _attains(Box,C,V).
