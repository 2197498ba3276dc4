% Lets the instance be any of several, so that a prime implicant they share is found only once.
%
% Input:  observation/1; _instance(I,O,V): instance I has O=V
% Output: current/2 for the observations

{ current(O,V) : _instance(_,O,V) } = 1 :- observation(O).

_matched(I) :- _instance(I,_,_), current(O,V) : _instance(I,O,V).
:- not _matched(_).
