% Settles likelier/4 from the facts that `aspx facts --points` writes, where no propagator runs.
%
% Input:  _rank/5 for a table, or _by_log_odds/1 for weights; _likelier/4 and _compared/4 from likelier.lp
% Output: none. Without such facts each _likelier/4 stays free, so only the lack of an answer set is sure.

% A table ranks its rows by probability. With _rank(R,C,V,N,M), the row R has the rank N for C = V,
% and is likelier than the rows of rank M or less.
#defined _rank/5.
_settled(C) :- _rank(_,C,_,_,_).
_rank_at_most(Q,C,V,N) :- _at_row(Q,R), _rank(R,C,V,N,_).
_rank_at_most(Q,C,V,N+1) :- _rank_at_most(Q,C,V,N), _rank(_,C,V,N+1,_).
_exceeds(P,Q,C,V) :- _at_row(P,R), _rank(R,C,V,_,M), _rank_at_most(Q,C,V,M).

% Given _by_log_odds(C), the weights of two classes compare their log-odds. V is likelier at the point that
% falls less far from V's greatest lead, or if V is ruled out only at Q, or its rival only at P.
#defined _by_log_odds/1.
_settled(C) :- _by_log_odds(C).
_exceeds(P,Q,C,V) :- _by_log_odds(C), _rival(V,R), _alive_at(P,V), _alive_at(Q,R),
                     #sum{  N-M,O,M,Q : _falls_to(Q,V,R,O,M), _step(V,R,O,M,N);
                            M-N,O,M,P : _falls_to(P,V,R,O,M), _step(V,R,O,M,N) } > 0.
_exceeds(P,Q,C,V) :- _by_log_odds(C), _alive_at(P,V), point(Q), not _alive_at(Q,V).
_exceeds(P,Q,C,V) :- _by_log_odds(C), _rival(V,R), _alive_at(Q,R), point(P), not _alive_at(P,R).

:- _settled(C), _likelier(P,Q,C,V), not _exceeds(P,Q,C,V).
:- _compared(P,Q,C,V), _exceeds(P,Q,C,V), not _likelier(P,Q,C,V).
