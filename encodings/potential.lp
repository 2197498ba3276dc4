% Potential influence: Albini et al. 2020, Definition 3, the relation R*.
%
% Input:  influence/2, holds/3, current/2, and _critical/2 from critical.lp
% Output: _potential/2, every potential influence. relevance.lp cuts it down to potential/2.

% _case(A,V,B,W,K): some evaluation has A=V and B=W, and K names its values of B's other influencers.
#include "support/contexts.lp".

% A=V is a pivot for B=W when two evaluations agree on B's other influencers,
% one has these two values, and the other differs in both.
_opposed(A,V,B,W,K,V2,W2) :- _case(A,V,B,W,K), _case(A,V2,B,W2,K), V2 != V, W2 != W.
_pivot(A,V,B,W) :- _opposed(A,V,B,W,_,_,_).

% An influence is potential when the current values are such a pivot, and it is not critical.
_potential(A,B) :- _pivot(A,V,B,W), current(A,V), current(B,W), not _critical(A,B).
