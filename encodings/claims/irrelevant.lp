% A counterexample to irrelevance: changing only some observations changes the decision, or a probability.
%
% Input:  changed(O) for each of those, on(decision) or on(probability),
%         and outside(O,V) for each value that the claim is not about
% Output: value/3, for the points one and other. With no answer set, the claim is proved.

#include "../likelier.lp".
#defined outside/2.

point(one;other).
:- value(_,O,V), outside(O,V).

alike(one,other,O) :- observation(O), not changed(O).

violated :- on(decision), explanandum(E), decides(one,E,V), not decides(other,E,V).
violated :- on(probability), explanandum(E), likelier(one,other,E,_).
:- not violated.

#show value/3.
