% Boxes over a decision diagram, one for each classification.
%
% Input:  _root(N); _edge(N,O,U,M): node N tests O, and goes on to M if it is U;
%         _leaf(N,C,W): node N decides C=W. An impossible input runs out of edges.
% Output: possible/1, _escapes/3

#defined _root/1.
#defined _edge/4.
#defined _leaf/3.

% A diagram skips the observations that make no difference, but the box must still allow them a value.
_admits(Box,O) :- allowed(Box,O,U), domain(O,U).
_reaches(Box,N) :- box(Box), _root(N), _admits(Box,O) : observation(O).

% The evaluations in a box follow the edges that it allows.
_reaches(Box,M) :- _reaches(Box,N), _edge(N,O,U,M), allowed(Box,O,U).

possible(Box) :- _reaches(Box,N), _leaf(N,_,_).

_escapes(Box,C,V) :- _reaches(Box,N), _leaf(N,C,W), domain(C,V), V != W.
