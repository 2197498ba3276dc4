% Minimum-cardinality explanations: Shih et al. 2018; Albini et al. 2020, Definition 4.
%
% Input:   observation/1, domain/2, explanandum/1, current/2, positive/2,
%          forces/3 and possible/1 from forces.lp
% Output:  setting/2, one explanation in each optimal answer set
% Options: 0 --opt-mode=optN --quiet=1, and -c scope=class for Definition 4 as printed

#const scope = instance.

% Pick a value for each observation.
{ setting(O,V) : domain(O,V) } = 1 :- observation(O).
box(candidate).
allowed(candidate,O,V) :- setting(O,V).

% A value sides with the decision when both are "+", or neither is.
_plus :- explanandum(E), current(E,V), positive(E,V).
_sides(O,V) :- positive(O,V), _plus.
_sides(O,V) :- domain(O,V), not positive(O,V), not _plus.

% The values are an evaluation, and it has the same decision.
:- not possible(candidate).
:- explanandum(E), current(E,V), not forces(candidate,E,V).

% Shih et al. only switch observations off: one that does not side with the decision now never does.
:- scope = instance, setting(O,V), _sides(O,V), not current(O,V).

% As few observations as can be side with the decision.
_siding(O) :- setting(O,V), _sides(O,V).
#minimize{ 1,O : _siding(O) }.

#show setting/2.
