% Points over a tree ensemble. Scores are rounded to integers, so the facts can only rule things out, and they
% allow for the rounding. Near a tie a point may get either decision. aspx's propagator settles those exactly.
% In stock clingo, having no answer set is still a proof.
%
% Input:  _tree(T): the node T is the root of a tree
%         _column(K,O,Top), _ranked(K,V,R): the column K gives the value V of O the rank R, from 0 to Top
%         _split(N,K,R,Left,Right): from the node N a point goes left if its rank in K is at most R
%         _score(F,T,N,I): in the tree T, the leaf N has the score I steps above the lowest, for the class F
%         _stair(F,T,I,W): the I-th of those steps adds W to the total of F
%         _may_beat(F,T,K,M,N): M and N are the sides of a split on K, and a leaf under M scores more for F
%           than one under N
%         _side(J,F,Sign): the contest J adds the total of F, or subtracts it
%         _needs(V,J,Lead): where V is decided, J is at least Lead
%         _holds_by(V,J), _grows_by(V,J): V is lost, or gets less probable, only if one such J falls
%         _falls_by(J,Least,Telling): if J falls, its rounded fall is at least Least; and if all those that V
%           grows by fall by Telling, then V does get less probable
%         _excludes(E,O,V): the excluded combination E has the value V of O
%         point/1, alike/3, value/3, and _compared/4 and _likelier/4 from likelier.lp
%         _unread(P), _unread(P,Q,V): nothing reads decides(P,_,_), or likelier(P,Q,_,V)
% Output: _evaluated/1, decides/3

#defined _tree/1.     #defined _column/3.   #defined _ranked/3.   #defined _split/5.
#defined _score/4.    #defined _stair/4.    #defined _may_beat/5. #defined _side/3.
#defined _needs/3.    #defined _holds_by/2. #defined _grows_by/2. #defined _falls_by/3.
#defined _excludes/3. #defined _compared/4. #defined _likelier/4. #defined _on_demand/0.
#defined _unread/1.   #defined _unread/3.   #defined alike/3.

% With no propagator, a point may have any one decision that the constraints leave it.
_evaluated(P) :- point(P), _tree(_), not _on_demand.
{ decides(P,C,V) : domain(C,V) } = 1 :- point(P), classification(C), _tree(_), not _on_demand.

% No point has an excluded combination.
_matches(P,E,O) :- value(P,O,V), _excludes(E,O,V).
:- _matches(P,E,_), _matches(P,E,O) : _excludes(E,O,_).

% A point's rank in each column, in order encoding.
_at_most(P,K,R) :- value(P,O,V), _column(K,O,_), _ranked(K,V,R).
_at_most(P,K,R+1) :- _at_most(P,K,R), _column(K,_,Top), R < Top.

% It goes down each tree, and gains every step up to the score of its leaf.
_visits(P,T) :- point(P), _tree(T).
_visits(P,Left) :- _visits(P,N), _split(N,K,R,Left,_), _at_most(P,K,R).
_visits(P,Right) :- _visits(P,N), _split(N,K,R,_,Right), not _at_most(P,K,R).
_gains(P,F,T,I) :- _visits(P,N), _score(F,T,N,I).
_gains(P,F,T,I-1) :- _gains(P,F,T,I), I > 0.

% A decision needs a lead in some contests.
:- decides(P,_,V), not _unread(P), _needs(V,J,Lead),
   #sum{ Sign*W,F,T,I : _side(J,F,Sign), _gains(P,F,T,I), _stair(F,T,I,W) } < Lead.

% Two points are compared if they are alike in something, or if their probabilities are read.
_share(P,Q,O) :- alike(P,Q,O), point(P), point(Q), _tree(_).
_share(P,Q,O) :- _share(Q,P,O).
_weighed(P,Q,V) :- _compared(P,Q,_,V), not _unread(P,Q,V), _tree(_).
_versus(P,Q) :- _share(P,Q,_).
_versus(P,Q) :- _weighed(P,Q,_).
_versus(P,Q) :- _versus(Q,P).

% P gains a step that Q does not. That takes a split at which they part, in P's favour.
_parts(P,Q,F,T) :- _versus(P,Q), _may_beat(F,T,K,M,N), _column(K,O,_), not _share(P,Q,O),
                   _visits(P,M), _visits(Q,N).
_drops(P,Q,F,T,I) :- _parts(P,Q,F,T), _stair(F,T,I,_), _gains(P,F,T,I), not _gains(Q,F,T,I).

% A contest may fall from P to Q if some tree takes from it, and the others do not make up for that.
_suffers(P,Q,J) :- _side(J,F,1), _drops(P,Q,F,_,_).
_suffers(P,Q,J) :- _side(J,F,-1), _drops(Q,P,F,_,_).
_down_by(P,Q,J,D) :- _versus(P,Q), _falls_by(J,Least,Telling), D = (Least;Telling), D < #sup,
                     #sum{  Sign*W,F,T,I : _side(J,F,Sign), _drops(P,Q,F,T,I), _stair(F,T,I,W);
                           -Sign*W,F,T,-I : _side(J,F,Sign), _drops(Q,P,F,T,I), _stair(F,T,I,W) } >= D.
_may_fall(P,Q,J) :- _suffers(P,Q,J), _falls_by(J,Least,_), _down_by(P,Q,J,Least).

% Only then is a decision lost. This proves what the leads cannot, since it holds even at a tie.
:- _versus(P,Q), not _unread(P), not _unread(Q), decides(P,C,V), not decides(Q,C,V),
   not _may_fall(P,Q,J) : _holds_by(V,J).

% Only then does a probability fall, and it surely does if all its contests fall far enough.
:- _weighed(P,Q,V), _likelier(P,Q,_,V), not _may_fall(P,Q,J) : _grows_by(V,J).
:- _weighed(P,Q,V), _grows_by(V,_), not _likelier(P,Q,_,V),
   _down_by(P,Q,J,Telling) : _grows_by(V,J), _falls_by(J,_,Telling).
