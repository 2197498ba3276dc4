% Boxes over naive Bayes. The class with the greatest sum of integer log-probabilities is the decision.
%
% Input:  _prior(V,P) and _weight(V,O,U,W) for class V, each absent where the probability is zero;
%         _earlier(R,V): R wins a tie with V; optionally _unasked(V): nothing reads forces(_,_,V)
% Output: possible/1, _escapes/3

#defined _prior/2.
#defined _weight/4.
#defined _earlier/2.
#defined _unasked/1.

% A class is alive in a box when each observation may take a value that does not rule it out.
_spares(Box,R,O) :- allowed(Box,O,U), _weight(R,O,U,_).
_alive(Box,R) :- box(Box), _prior(R,_), _spares(Box,R,O) : observation(O).

possible(Box) :- _alive(Box,_).

% Every other class R is a rival of V. Each value of an observation gives V a margin over it.
_rival(V,R) :- classification(C), domain(C,V), not _unasked(V), _prior(R,_), R != V.
_margin(V,R,O,U,W-X) :- _rival(V,R), _weight(V,O,U,W), _weight(R,O,U,X).

% V's lead over R is greatest when each observation gives its best margin.
_best(V,R,O,B) :- _margin(V,R,O,_,_), B = #max{ M : _margin(V,R,O,_,M) }.
_lead(V,R,P-Q+S) :- _rival(V,R), _prior(V,P), _prior(R,Q),
                    S = #sum{ B,O : _best(V,R,O,B); -1 : _earlier(R,V) }.

% The worst case in a box takes every step down from there, to the lowest margin that it allows.
_step(V,R,O,M,N) :- _margin(V,R,O,_,M), N = #min{ K : _margin(V,R,O,_,K), K > M }, N < #sup.
_down_to(Box,V,R,O,M) :- allowed(Box,O,U), _margin(V,R,O,U,M).
_down_to(Box,V,R,O,N) :- _down_to(Box,V,R,O,M), _step(V,R,O,M,N).

% R beats V somewhere if those steps cost more than the lead, or if V can be ruled out and R not.
_beats(Box,R,V) :- box(Box), _lead(V,R,L),
                   #sum{ N-M,O,M : _down_to(Box,V,R,O,M), _step(V,R,O,M,N) } > L.
_beats(Box,R,V) :- _rival(V,R), allowed(Box,O,U), _weight(R,O,U,_), not _weight(V,O,U,_).
_beats(Box,R,V) :- _rival(V,R), box(Box), not _prior(V,_).

_escapes(Box,C,V) :- classification(C), _beats(Box,R,V), _alive(Box,R).
