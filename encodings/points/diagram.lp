% Points over a decision diagram.
%
% Input:  _root/1, _edge/4 and _leaf/3, as in forces/diagram.lp; point/1, value/3
% Output: _evaluated/1, decides/3

#defined _root/1.
#defined _edge/4.
#defined _leaf/3.

% A point follows the edges that have its values.
_passes(P,N) :- point(P), _root(N).
_passes(P,M) :- _passes(P,N), _edge(N,O,U,M), value(P,O,U).

_evaluated(P) :- _passes(P,N), _leaf(N,_,_).

decides(P,C,V) :- _passes(P,N), _leaf(N,C,V).
