% A counterexample to monotonicity (van der Gaag, Bodlaender and Feelders 2004): raising one observation,
% with the rest kept, takes the decision away from a value, or lowers that value's probability.
%
% Input:  raised(O), rank(V,N) for its values in order from 0, toward(V), on(decision) or on(probability),
%         and outside(O,V) for each value that the claim is not about
% Output: value/3, for the points earlier and later. With no answer set, the claim is proved.

#include "../likelier.lp".
#defined outside/2.

point(earlier;later).
:- value(_,O,V), outside(O,V).

% The two differ in the raised observation alone.
alike(earlier,later,O) :- observation(O), not raised(O).

% Its value at the later point comes after its value at the earlier one.
after(N+1) :- raised(O), value(earlier,O,V), rank(V,N).
after(N+1) :- after(N), rank(_,N).
higher(V) :- rank(V,N), after(N).
:- raised(O), value(later,O,V), not higher(V).

violated :- on(decision), explanandum(E), toward(V), decides(earlier,E,V), not decides(later,E,V).
violated :- on(probability), explanandum(E), toward(V), likelier(earlier,later,E,V).
:- not violated.

#show value/3.
