% Answers of at most a given cost, with a consequence of the weights that lets the solver see
% at once what it would otherwise learn by trying every set.
%
% Input: _member(O,V): O=V is part of the answer, at the cost _price(O,V,C); _budget(N);
%        _regret(K,O,V,R) for a member, _regret(K,O,R) for an observation that is none, and _spare(K,T):
%        in every such answer, for some K, the regrets come to T at most

:- _budget(N), #sum{ C,O : _member(O,V), _price(O,V,C) } > N.

_within :- _spare(K,T), #sum{ R,O : _member(O,V), _regret(K,O,V,R); R,O : not _member(O,_), _regret(K,O,R) } <= T.
:- not _within.
