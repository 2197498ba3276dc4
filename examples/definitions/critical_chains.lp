% Chains of critical influence that reach the explanandum (Albini et al. 2020, Theorem 3).
%
% Input:  an instance
% Output: an answer for each chain, with start/1 and its edges as link/2

% Grow the chain backwards from the explanandum: each variable on it takes at most one critical influencer.
on_chain(E) :- explanandum(E).
{ link(A,B) : critical(A,B) } 1 :- on_chain(B).
on_chain(A) :- link(A,_).

% It begins somewhere, so it has a link and is not a cycle.
start(A) :- link(A,_), not link(_,A).
:- not start(_).

#show start/1.
#show link/2.
