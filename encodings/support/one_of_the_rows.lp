% Holds one of a program's points to some row of a data set.
%
% Input:  _cell(R,O,V): the row R gives observation O the value V; point/1, value/3
% Output: _row/1

_data_row(R) :- _cell(R,_,_).
{ _row(R) : _data_row(R) } = 1.
{ _on_the_row(P) : point(P) } = 1.

_row_has(O,V) :- _row(R), _cell(R,O,V).
:- _on_the_row(P), value(P,O,V), not _row_has(O,V).
