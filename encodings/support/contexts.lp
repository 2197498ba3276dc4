% Contexts: one term for all that a row says of a classification's influencers, but for one of them.
% Rows agree on the others exactly when their terms are equal, so no rule need compare every two rows.
%
% Input:  influence/2, holds/3, _about/2
% Output: _seen/6, _case/5

% Number each classification's influencers.
_place(A,B,I) :- influence(A,B), I = #count{ G : influence(G,B), G <= A }.

% Gather a row's values of those before each place, and of those after it.
_before(R,B,1,()) :- _about(R,B).
_before(R,B,I+1,(T,V)) :- _before(R,B,I,T), _place(A,B,I), holds(R,A,V).

_after(R,B,I,()) :- _about(R,B), _place(_,B,I), not _place(_,B,I+1).
_after(R,B,I-1,(T,V)) :- _after(R,B,I,T), _place(A,B,I), holds(R,A,V).

% Row R has A=V and B=W in that context.
_seen(R,A,V,B,W,(S,T)) :- _place(A,B,I), _before(R,B,I,S), _after(R,B,I,T), holds(R,A,V), holds(R,B,W).
_case(A,V,B,W,K) :- _seen(_,A,V,B,W,K).
