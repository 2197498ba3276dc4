% Critical influence: Albini et al. 2020, Definition 3, the relation R!.
%
% Input:  influence/2, holds/3, current/2
% Output: _critical/2, every critical influence. relevance.lp cuts it down to critical/2.

#include "support/rows.lp".
#defined influence/2.

% An evaluation R changes a variable when it gives it a value other than the current one.
_changes(R,X) :- holds(R,X,V), not current(X,V).

% R isolates the influence (A,B) when it changes A and keeps all of B's other influencers.
_changes_one(R,B) :- _about(R,B), #count{ G : influence(G,B), _changes(R,G) } = 1.
_isolates(R,A,B) :- _changes_one(R,B), influence(A,B), _changes(R,A).

% The influence is critical when some evaluation isolates it, and every one that does changes B.
_critical(A,B) :- _isolates(_,A,B), _changes(R,B) : _isolates(R,A,B).
