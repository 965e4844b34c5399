"""Gradient descent in words and figures: where it stopped, and how it got there."""

from squarely.language import sentences, tr
from squarely.linear.descent import Descent
from squarely.views.blocks import Block
from squarely.views.dispatch import summary
from squarely.views.summaries.searched import searched
from squarely.views.text import number


@summary.register
def descent(result: Descent, reading: bool = True) -> list[Block]:
    columns = {
        tr("by descent"): [number(each) for each in result.coef],
        tr("least squares"): [number(each) for each in result.exact],
    }
    return searched(result, columns, [method(result), outcome(result)], reading)


def method(result: Descent) -> str:
    if result.batch_size is None:
        kind = tr("Batch gradient descent: each step uses every row.")
    elif result.batch_size == 1:
        kind = tr("Stochastic gradient descent: each step uses one row.")
    else:
        kind = tr("Mini-batch gradient descent: each step uses {n:,} rows.", n=result.batch_size)
    rate = number(result.learning_rate)
    return sentences(
        kind,
        tr("The learning rate is {rate}, on standardised columns.", rate=rate)
        if result.schedule == "constant"
        else tr("The learning rate falls from {rate}, on standardised columns.", rate=rate),
        tr("The steps are averaged.") if result.batch_size and result.schedule == "decay" else "",
        tr("Momentum is {share}.", share=number(result.momentum, 10)) if result.momentum else "",
    )


def outcome(result: Descent) -> str:
    return sentences(
        tr("It converged at step {steps:,}.", steps=result.steps)
        if result.converged
        else tr("It had NOT converged when it stopped, at step {steps:,}.", steps=result.steps),
        tr("The MSE is {gap} above the least possible.", gap=number(result.gap, 2)),
    )
