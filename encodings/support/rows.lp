% Which rows bear on which classification.
%
% Input:  classification/1, holds/3, and optionally _cut(R,B): row R is cut down to B and its influencers
% Output: _about/2

#defined _cut/2.

% A whole evaluation bears on every classification, and a cut one on its own alone.
_about(R,B) :- classification(B), holds(R,B,_), not _cut(R,_).
_about(R,B) :- _cut(R,B).
