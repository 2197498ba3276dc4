% How a probability compares between two points. Those within the classifier's tolerance are equal.
%
% Input:  the points of points.lp
% Output: likelier(P,Q,C,V): C = V is more probable at P than at Q

#include "points.lp".
#include "points/likelier.lp".

% aspx's propagator gives each of these atoms its truth. In stock clingo, the facts settle them.
_compared(P,Q,C,V) :- point(P), point(Q), P != Q, classification(C), domain(C,V).
#external _likelier(P,Q,C,V) : _compared(P,Q,C,V). [free]
:- _likelier(P,Q,C,V), not _compared(P,Q,C,V).

likelier(P,Q,C,V) :- _likelier(P,Q,C,V).
