% Grounds the counterfactual encodings once for every instance. The caller then assumes one of them.
%
% Input:  domain/2, for the variables of the families whose cases are all listed;
%         _wide(N,A,B), the Nth influence into a classification whose cases are not
% Output: current/2 and _present/1, to be assumed; holds/3, _case/5 and _seen/6 for the rows that are present

#defined domain/2.
#defined _wide/3.

% A listed variable has any of its values.
{ current(X,V) } :- domain(X,V).

% Of any other, it matters only whether it has its own value or another.
current(A,own; B,own) :- _wide(_,A,B).

% Such an influence may have a row that changes A alone, one that changes B with it, and a pivot's two rows.
{ _present(4*N..4*N+2) } :- _wide(N,_,_).

holds(4*N,A,other; 4*N,B,own) :- _wide(N,A,B), _present(4*N).
holds(4*N+1,A,other; 4*N+1,B,other) :- _wide(N,A,B), _present(4*N+1).
_cut(4*N..4*N+1,B) :- _wide(N,_,B).

_seen(4*N+2,A,own,B,own,N; 4*N+3,A,other,B,other,N) :- _wide(N,A,B), _present(4*N+2).
_case(A,V,B,W,K) :- _seen(_,A,V,B,W,K).
