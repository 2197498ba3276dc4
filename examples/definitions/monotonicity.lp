% Monotonicity: whether raising one observation, with the rest kept, can raise or lower the decision.
% Values are in the order of their domains: bins and numbers rise, and words are as the classifier lists them.
%
% Output: an answer raises(O), and an answer lowers(O), for each that can happen.
%         The classifier is monotone in O unless both do.

% Pick an observation, and two evaluations that differ in it alone.
{ varied(O) : observation(O) } = 1.
point(low;high).
alike(low,high,O) :- observation(O), not varied(O).

% It is greater in the second. A blank is outside the order.
above(N+1) :- varied(O), value(low,O,V), position(O,V,N).
above(N+1) :- above(N), position(_,_,N).
:- varied(O), value(high,O,V), position(O,V,N), not above(N).
:- varied(O), value(_,O,missing).

below(V,W) :- explanandum(E), position(E,V,I), position(E,W,J), I < J.
raises(O) :- varied(O), explanandum(E), decides(low,E,V), decides(high,E,W), below(V,W).
lowers(O) :- varied(O), explanandum(E), decides(low,E,V), decides(high,E,W), below(W,V).
:- not raises(_), not lowers(_).

#show raises/1.
#show lowers/1.
