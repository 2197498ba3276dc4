% Answers of at most a given size, with a consequence of the weights that lets the solver see
% at once what it would otherwise learn by trying every set.
%
% Input: _member(O): O counts towards the answer's size; _size(N);
%        _worth(K,O,W) and _needed(K,T): in every such answer, for some K, the members are worth T or more

:- _size(N), #count{ O : _member(O) } > N.

_enough :- _needed(K,T), #sum{ W,O : _member(O), _worth(K,O,W) } >= T.
:- not _enough.
