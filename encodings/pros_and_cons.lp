% Pros and cons: the observations that speak for the decision, and those that speak against it.
% After Albini, Rago, Baroni and Toni's influence-driven explanations, as docs/definitions.md reads them.
%
% Input:   _shift(O,V,S) for each possible change of O to V: the decision's probability then falls, stays
%          or rises, as S is -1, 0 or 1; _pull(O,V,P): that movement times the prior of V, on O's own scale.
%          `aspx clingo` gives these, and `aspx facts` does not.
% Output:  supports/1, attacks/1
% Options: -c reading=stochastic for the other reading

#const reading = monotonic.
#defined _pull/3.

% Monotonic: an observation supports the decision if every change of it lowers the probability,
% and attacks it if every one raises it.
supports(O) :- reading = monotonic, _shift(O,_,_), S < 0 : _shift(O,_,S).
attacks(O)  :- reading = monotonic, _shift(O,_,_), S > 0 : _shift(O,_,S).

% Stochastic: if a change does so on average, by more than the rounding of one unit for each value.
supports(O) :- reading = stochastic, _shift(O,_,_), #sum{ P+1,V : _pull(O,V,P) } < 0.
attacks(O)  :- reading = stochastic, _shift(O,_,_), #sum{ P-1,V : _pull(O,V,P) } > 0.

#show supports/1.
#show attacks/1.
