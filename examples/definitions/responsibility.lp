% Degree of responsibility (after Chockler and Halpern 2004): one over the size of the smallest
% contrastive set that holds the observation.
%
% Input:  an instance
% Output: one answer, with responsibility(O,N) where O's degree is 1/N. The others have degree 0.

% Give each observation O, if it can have one, a set of other observations that change along with it.
{ responsible(O) } :- observation(O).
{ along(O,P) } :- responsible(O), observation(P), P != O.

% Two boxes free that set: one frees O too, and one does not.
box((O,with;O,without)) :- observation(O).
allowed((O,K),P,V) :- box((O,K)), observation(P), current(P,V).
allowed((O,K),P,V) :- box((O,K)), along(O,P), domain(P,V).
allowed((O,with),O,V) :- observation(O), domain(O,V).

% The decision can flip with O, and cannot without.
:- responsible(O), explanandum(E), current(E,V), forces((O,with),E,V).
:- responsible(O), explanandum(E), current(E,V), not forces((O,without),E,V).

responsibility(O,N+1) :- responsible(O), N = #count{ P : along(O,P) }.

% One observation at a time: it is responsible if it can be, and its set is as small as can be.
turn(O,I) :- observation(O), I = #count{ P : observation(P), P < O }.
#maximize{ 1@2*I+1 : responsible(O), turn(O,I) }.
#minimize{ 1@2*I,P : along(O,P), turn(O,I) }.

#show responsibility/2.
