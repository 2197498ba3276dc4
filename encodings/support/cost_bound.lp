% Answers of at most a given cost, with a consequence of the weights that lets the solver see
% at once what it would otherwise learn by trying every set.
%
% Input: _member(O,V): O=V is part of the answer, at the cost _price(O,V,C); _budget(N);
%        _reduced_cost(K,O,V,R) for a member, _reduced_cost(K,O,R) for an observation that is none, and
%        _spare(K,T): in every such answer, for some K, the reduced costs come to T at most

:- _budget(N), #sum{ C,O : _member(O,V), _price(O,V,C) } > N.

_within :- _spare(K,T), #sum{ R,O : _member(O,V), _reduced_cost(K,O,V,R);
                              R,O : not _member(O,_), _reduced_cost(K,O,R) } <= T.
:- not _within.
