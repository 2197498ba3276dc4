% An exhaustive search for two evaluations that potential.lp would accept as a pivot.
%
% Input:  _sought(A,V,B,W), where every observation influences B; forces/3 and possible/1
% Output: allowed/3, for the boxes 1 and 2

box(1..2).
{ allowed(2,O,U) : domain(O,U) } = 1 :- observation(O).

% The first evaluation is the second with A=V.
allowed(1,A,V) :- _sought(A,V,_,_).
allowed(1,O,U) :- allowed(2,O,U), not _sought(O,_,_,_).

% It gives B=W, and the second does not.
:- not possible(1).
:- _sought(_,_,B,W), not forces(1,B,W).
:- _sought(_,_,B,W), forces(2,B,W).
