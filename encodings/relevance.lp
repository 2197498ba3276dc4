% Relevance paths: Albini et al. 2020, Definition 3, the set Xr, and the explanation that it bounds.
%
% Input:  explanandum/1, _critical/2 from critical.lp, _potential/2 from potential.lp
% Output: relevant/1, critical/2, potential/2

% The explanandum is relevant, and so is whatever has a path to it by critical and potential influences.
relevant(E) :- explanandum(E).
relevant(A) :- _critical(A,B), relevant(B).
relevant(A) :- _potential(A,B), relevant(B).

% The counterfactual explanation keeps the influences among the relevant variables.
critical(A,B) :- _critical(A,B), relevant(B).
potential(A,B) :- _potential(A,B), relevant(B).

#show relevant/1.
#show critical/2.
#show potential/2.
