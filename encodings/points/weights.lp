% Points over naive Bayes.
%
% Input:  the facts of forces/weights.lp, and the margins, leads and steps that it derives; point/1, value/3
% Output: _evaluated/1, decides/3

% A class is alive at a point unless one of the point's values rules it out.
_ruled_out_at(P,R) :- _prior(R,_), value(P,O,U), not _weight(R,O,U,_).
_alive_at(P,R) :- point(P), _prior(R,_), not _ruled_out_at(P,R).

_evaluated(P) :- _alive_at(P,_).

% From V's greatest lead over R, a point takes every step down to the margins of its own values.
_falls_to(P,V,R,O,M) :- value(P,O,U), _margin(V,R,O,U,M).
_falls_to(P,V,R,O,N) :- _falls_to(P,V,R,O,M), _step(V,R,O,M,N).

% V loses to a class that is alive if those steps cost more than the lead.
_loses(P,V) :- _alive_at(P,R), _lead(V,R,L),
               #sum{ N-M,O,M : _falls_to(P,V,R,O,M), _step(V,R,O,M,N) } > L.

decides(P,C,V) :- classification(C), _alive_at(P,V), not _loses(P,V).
