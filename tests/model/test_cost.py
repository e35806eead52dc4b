from wafsim.model.cost import MAX_VARIABLES_PER_RULE, OTHER_VARIABLES, RuleCost, Work


def test_endless_variable_names_are_pooled_without_losing_time():
    total = RuleCost()
    for number in range(1, 1001):
        total.add(RuleCost(variables={b"ARGS:%d" % number: Work(1, 1, number)}))
    assert len(total.variables) <= MAX_VARIABLES_PER_RULE
    assert {b"ARGS:1000", OTHER_VARIABLES} <= total.variables.keys()
    assert sum(work.ns for work in total.variables.values()) == sum(range(1001))
