% Boxes over the literal table.
%
% Input:  holds/3, observation/1, domain/2, box/1, allowed/3
% Output: possible/1, _escapes/3

#defined holds/3.

% A row is inside a box that allows each of its observations.
_inside(Box,R) :- box(Box), holds(R,_,_), allowed(Box,O,U) : observation(O), holds(R,O,U).

possible(Box) :- _inside(Box,_).

_gives(Box,C,W) :- _inside(Box,R), classification(C), holds(R,C,W).
_escapes(Box,C,V) :- _gives(Box,C,W), domain(C,V), V != W.
