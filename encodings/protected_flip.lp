% A protected flip: two evaluations that differ only in protected observations, and are decided differently.
% With no answer set, no input at all has such a twin.
%
% Input:  observation/1, domain/2, explanandum/1, protected/1, and a classifier for points.lp;
%         and any misnamed/1, which calls the search off
% Output: twin(1..2,O,V), the observations of the two evaluations

#include "points.lp".
#defined protected/1.
#defined misnamed/1.

point(1..2) :- not misnamed(_).
twin(P,O,V) :- value(P,O,V).

% They agree on all that is not protected.
alike(1,2,O) :- observation(O), not protected(O).

% The second has a missing value only where the first does: a blank is nobody's sex or race.
:- twin(2,O,missing), not twin(1,O,missing).

% Their decisions differ.
:- explanandum(E), decides(1,E,V), decides(2,E,V).

#show twin/3.
