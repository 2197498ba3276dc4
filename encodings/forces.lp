% The one question that definitions ask of a classifier, however it is represented.
%
% Input:  box/1, and allowed(Box,O,V) for each value V that the box allows observation O
% Output: forces(Box,C,V): every evaluation in the box gives classification C the value V
%         possible(Box): the box holds an evaluation. One that holds none forces every value.

#defined box/1.
#defined allowed/3.

% Whichever representation the facts hold derives possible/1, and
% _escapes(Box,C,V): some evaluation in the box gives C a value other than V.
#include "forces/table.lp".
#include "forces/diagram.lp".
#include "forces/weights.lp".
#include "forces/network.lp".

forces(Box,C,V) :- box(Box), classification(C), domain(C,V), not _escapes(Box,C,V).
