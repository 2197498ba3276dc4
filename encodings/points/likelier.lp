% Ties likelier/4 to the facts that `aspx facts --points` writes, where no propagator runs.
%
% Input:  _rank/5 for a table, or _by_log_odds for weights; _likelier/4 and _compared/4 from likelier.lp
% Output: none. What the facts do not settle stays free, so then only the lack of an answer set is sure.

% A table ranks its rows by probability. With _rank(R,C,V,N,M), the row R has the rank N for C = V,
% and is likelier than the rows of rank M or less.
#defined _rank/5.
_rank_at_most(Q,C,V,N) :- _at_row(Q,R), _rank(R,C,V,N,_).
_rank_at_most(Q,C,V,N+1) :- _rank_at_most(Q,C,V,N), _rank(_,C,V,N+1,_).
_outranks(P,Q,C,V) :- _at_row(P,R), _rank(R,C,V,_,M), _rank_at_most(Q,C,V,M).

_ranked :- _rank(_,_,_,_,_).
:- _ranked, _likelier(P,Q,C,V), not _outranks(P,Q,C,V).
:- _outranks(P,Q,C,V), not _likelier(P,Q,C,V).

% The weights of two classes compare their log-odds. Those of V are greater at the point that falls less far
% from V's greatest lead, or if V is ruled out only at the other point, or its rival only at this one.
#defined _by_log_odds/0.
_better_odds(P,Q,V) :- _by_log_odds, _rival(V,R), _alive_at(P,V), _alive_at(Q,R),
                       #sum{ N-M,O,M : _falls_to(Q,V,R,O,M), _step(V,R,O,M,N);
                             M-N,O,M : _falls_to(P,V,R,O,M), _step(V,R,O,M,N) } > 0.
_better_odds(P,Q,V) :- _alive_at(P,V), point(Q), not _alive_at(Q,V).
_better_odds(P,Q,V) :- _rival(V,R), _alive_at(Q,R), point(P), not _alive_at(P,R).

% Better odds are needed. They are not enough, since the probabilities may still be within the tolerance.
:- _by_log_odds, _likelier(P,Q,_,V), not _better_odds(P,Q,V).
