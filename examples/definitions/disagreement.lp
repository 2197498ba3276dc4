% Where two classifications of one classifier disagree. Any two with a value in common are compared.
%
% Output: an answer for each evaluation and pair: at(O,V) has the observations,
%         and disagree(C,V,D,W) says that C=V but D=W there

% Pick an evaluation.
point(here).
at(O,V) :- value(here,O,V).

% Pick two classifications.
comparable(C,D) :- classification(C), classification(D), C < D, domain(C,V), domain(D,V).
{ compared(C,D) : comparable(C,D) } = 1.

% Their values differ.
disagree(C,V,D,W) :- compared(C,D), decides(here,C,V), decides(here,D,W), V != W.
:- not disagree(_,_,_,_).

#show at/2.
#show disagree/4.
