% Leaves the instance open, so that a prime implicant that many instances share is found only once.
% aspx then adds the ground constraint that current/2 is one of those it was asked about.
%
% Input:  observation/1, domain/2
% Output: current/2 for the observations

{ current(O,V) : domain(O,V) } = 1 :- observation(O).
