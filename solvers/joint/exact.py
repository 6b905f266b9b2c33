from ..method import Answer
from .problem import Problem
from .search import Search
def run(data, budget, seed, settings):
    s=Search(Problem(data),budget); s.start(); s.run()
    det={"nodes":s.nodes,"rounds":s._relaxation and s._relaxation.rounds}
    if data.penalty_j is None and s.bound>=s.problem.dearest_feasible: return Answer(reason="x",details=det)
    return Answer(s.schedule,s.bound,details=det)
