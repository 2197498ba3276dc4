% Boxes over the literal table. It stands aside when the facts hold a compressed classifier.
%
% Input:  holds/3, observation/1, domain/2, box/1, allowed/3
% Output: possible/1, _escapes/3

#defined holds/3.
#defined _compressed/0.

_row(R) :- holds(R,_,_), not _compressed.

% A row is inside a box that allows each of its observations.
_inside(Box,R) :- box(Box), _row(R), allowed(Box,O,U) : observation(O), holds(R,O,U).

possible(Box) :- _inside(Box,_).

_gives(Box,C,W) :- _inside(Box,R), classification(C), holds(R,C,W).
_escapes(Box,C,V) :- _gives(Box,C,W), domain(C,V), V != W.
