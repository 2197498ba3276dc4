% Boxes over a classifier that is grounded on demand. aspx's propagator gives each external atom its truth,
% by exact inference, and only if the program reads it. Stock clingo cannot run this: use `aspx clingo`.
%
% Input:  _on_demand; box/1, and allowed/3 for the propagator
% Output: possible/1, _escapes/3

#defined _on_demand/0.

% The box holds an evaluation.
#external _evaluation(Box) : _on_demand, box(Box). [free]
possible(Box) :- box(Box), _evaluation(Box).

% It holds one that gives C a value other than V.
#external _escape(Box,C,V) : _on_demand, box(Box), classification(C), domain(C,V). [free]
_escapes(Box,C,V) :- _escape(Box,C,V).
