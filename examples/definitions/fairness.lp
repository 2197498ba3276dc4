% A fairness proof: two evaluations that differ only in protected observations, and are classified
% differently. If there is no answer, no such pair exists among all the classifier's inputs.
%
% Input:  protected/1, which you supply, as in  protected("Race"). protected("Gender").
% Output: first/2 and second/2, the two assignments to the observations; or misnamed/1

% A name that is no observation would protect nothing, and must not pass for a proof.
misnamed(P) :- protected(P), not observation(P).

% Pick two assignments.
box(1..2) :- not misnamed(_).
{ allowed(B,O,V) : domain(O,V) } = 1 :- box(B), observation(O).
first(O,V) :- allowed(1,O,V).
second(O,V) :- allowed(2,O,V).

% They agree on all that is not protected.
:- first(O,V), not second(O,V), not protected(O).

% Both are evaluations, and their decisions differ.
:- box(B), not possible(B).
:- explanandum(E), forces(1,E,V), forces(2,E,V).

#show first/2.
#show second/2.
#show misnamed/1.
