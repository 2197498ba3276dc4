% Points over a classifier that is grounded on demand. To aspx's propagator, the point P is a box, _at(P),
% with one value for each observation. See forces/network.lp.
%
% Input:  _on_demand, point/1, and value/3 for the propagator
% Output: _evaluated/1, decides/3

#defined _on_demand/0.

#external _evaluation(_at(P)) : _on_demand, point(P). [free]
_evaluated(P) :- _evaluation(_at(P)).

#external _escape(_at(P),C,V) : _on_demand, point(P), classification(C), domain(C,V). [free]
decides(P,C,V) :- _on_demand, point(P), classification(C), domain(C,V), not _escape(_at(P),C,V).
