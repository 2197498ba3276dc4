% A counterexample to equivalence: an input that two classifications decide differently.
%
% Input:  same(C,V,D,W): the value V of C is the value W of D;
%         and outside(O,V) for each value that the claim is not about
% Output: value/3, for the point input. With no answer set, the claim is proved.

#include "../points.lp".
#defined outside/2.

point(input).
:- value(input,O,V), outside(O,V).

:- same(C,V,D,W), decides(input,C,V), decides(input,D,W).

#show value/3.
