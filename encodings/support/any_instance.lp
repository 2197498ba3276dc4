% Leaves the instance open, so that one grounding serves every counterfactual of a classifier.
% aspx then solves under assumptions that fix current/2 and _present/1.
%
% Input:  domain/2; _near(R,A,V,B,W): row R is the current evaluation but for A=V and B=W
% Output: current/2, holds/3, _cut/2

#defined _near/5.

{ current(X,V) } :- domain(X,V).

% Whether the classifier has such an evaluation depends on the instance.
{ _present(R) } :- _near(R,_,_,_,_).

% The row states only the two cells that may differ from the current ones.
holds(R,A,V; R,B,W) :- _present(R), _near(R,A,V,B,W).
_cut(R,B) :- _near(R,_,_,B,_).
