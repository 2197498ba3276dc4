% Points over the literal table.
%
% Input:  holds/3, observation/1, classification/1, point/1, value/3
% Output: _evaluated/1, decides/3

#defined holds/3.

% A point is at the row that has each of its values.
_at_row(P,R) :- point(P), holds(R,_,_), value(P,O,U) : observation(O), holds(R,O,U).

_evaluated(P) :- _at_row(P,_).

decides(P,C,V) :- _at_row(P,R), classification(C), holds(R,C,V).
