% A counterexample to an implication: an input that meets its conditions, and gets another decision.
%
% Input:  then(V) for each decision that the claim allows,
%         and outside(O,V) for each value that does not meet the conditions
% Output: value/3, for the point input. With no answer set, the claim is proved.

#include "../points.lp".
#defined outside/2.

point(input).
:- value(input,O,V), outside(O,V).

:- explanandum(E), decides(input,E,V), then(V).

#show value/3.
