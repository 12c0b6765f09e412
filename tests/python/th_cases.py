"""The calls that record_th.py records.

An argument that is a word names one of TENSORS, and the same word twice in a call is the same tensor.
Calls that show TH's accidents, which docs/th.md lists, are left out.
"""

from collections.abc import Iterator
from math import inf, nan
from typing import Any

A = [2.5, -7.25, 100, -0.5, 9.75, 120]
B = [3, 2.5, -4, 1.5, 9.75, -6]
SPREAD = [(7 * n % 29) - 11.5 for n in range(24)]

# Each is a storage, a shape, and optionally an offset and strides. Integer types truncate the numbers, and wrap.
TENSORS: dict[str, tuple[Any, ...]] = {
    "new": ([], [0]),
    "new2": ([], [0]),
    "a": (A, [2, 3]),
    "b": (B, [2, 3]),
    "flat": (B, [6]),
    "turned": ([0, *A], [2, 3], 1, [1, 2]),
    "tall": (B, [3, 2], 0, [1, 3]),
    "gappy": (SPREAD, [2, 3], 3, [9, 2]),
    "column": (SPREAD, [2, 1], 1, [4, 1]),
    "cube": (SPREAD, [2, 3, 4]),
    "batch": (SPREAD, [2, 4, 2], 0, [1, 2, 8]),
    "sums": (SPREAD, [2, 3, 2]),
    "square": (SPREAD, [3, 3], 2, [1, 4]),
    "thin": (A, [1, 3, 1, 2]),
    "one": ([3], [1]),
    "point": ([4], []),
    "v2": ([2, -3], [2]),
    "v3": ([1, 0, -2, 0, 4], [3], 0, [2]),
    "unit": ([0.1, 0.35, 0.5, 0.62, 0.8, 0.97], [2, 3], 0, [1, 2]),
    "counts": ([0, 1, 2, 3, 5, 7], [2, 3]),
    "positive": ([1, 2, 3, 4, 2.5, 7], [2, 3]),
    "total": ([3, 9, 4, 20, 5, 30], [2, 3]),
    "odd": ([nan, inf, -inf, 0, -2.5, 0.49999997], [2, 3]),
    "halves": ([0.5, 1.5, 2.5, -0.5, 0.49999999999999994, 8388609, 4503599627370497], [7]),
    "lossy": ([1e8, 1, 1, 1, -1e8, 1], [6]),
    "repeats": ([1, 4, 4, 7, 2, 7], [2, 3]),
    "mask": ([1, 0, 1, 1, 0, 0], [2, 3]),
    "mask_tall": ([0, 1, 1, 0, 0, 1], [3, 2], 0, [1, 3]),
    "mask_none": ([0] * 6, [6]),
    "mask_two": ([1, 0, 2, 0, 0, 0], [2, 3]),
    "mask_short": ([1, 0, 1], [3]),
    "at": ([2, 0], [2]),
    "at_twice": ([1, 1], [2]),
    "at_back": ([-1, 0], [2]),
    "at_far": ([0, 7], [2]),
    "at_grid": ([2, 0, 1, 2], [2, 2]),
    "at_row": ([2, 0], [1, 2]),
}

FLOATS = "Float Double"
SOME = "Float Int Byte"
ALL = "Float Double Byte Char Short Int Long"
INTEGERS = "Byte Char Short Int Long"

TRANSCENDENTAL = """cinv sigmoid log log1p exp expm1 lgamma trigamma cos acos cosh sin asin sinh tan atan tanh
    erf erfinv sqrt rsqrt"""
ORDERS = ["lt", "le", "gt", "ge", "ne", "eq"]
WITH_TENSOR = "new a b; new turned tall; a a flat; gappy a b; new a v3"

# Functions, types, and argument lists. `_` is a null pointer.
GROUPS = [
    ("fill", ALL, "gappy 7"),
    ("zero", SOME, "gappy"),
    ("maskedFill", "Float Char", "a mask 9; turned mask_tall -1; a mask_two 1; a mask_short 1; a mask_none 1"),
    ("maskedCopy", "Float Char", "a mask tall; turned mask_tall v3; a mask v2; a mask_two b; a mask_short b"),
    ("maskedSelect", "Float Char", "new a mask; cube turned mask_tall; new a mask_none; new a mask_two; new a v3"),
    ("nonzero", SOME, "new counts; new v3; new mask_tall"),
    ("nonzero", "Float", "new odd"),
    (
        "indexSelect",
        SOME,
        "new a 1 at; gappy a 0 at_twice; cube turned 0 at_twice; new a 1 at_far; new a 1 at_back; new a -1 at",
    ),
    ("indexCopy indexAdd", SOME, "square 0 at a; turned 1 at at_grid; square 0 at_far a; square 1 at a"),
    ("indexAdd", SOME, "square 0 at_twice turned; v3 0 at v2"),
    ("indexFill", SOME, "turned 1 at 5; a 1 at_back 5; a 0 at_far 5"),
    ("take", SOME, "new turned at_grid; cube a at_back; new a at_far"),
    ("put", SOME, "turned at v2 0; a at_twice v2 1; a at_back v2 2; a at_far v2 0; a at v3 0"),
    ("gather", SOME, "at_grid turned 1 at_grid; at_grid a 0 at_grid; at_row a 1 at_row"),
    ("scatter scatterAdd", SOME, "a 1 at_grid b; turned 1 at_grid b; a 0 at_grid b"),
    ("scatterFill", SOME, "turned 1 at_grid 8; a 0 at_grid 8"),
    ("dot", ALL, "a b; a v3"),
    ("dot", "Float Long", "turned tall; new new2"),
    ("minall maxall medianall sumall prodall", ALL, "turned"),
    ("minall maxall medianall sumall prodall", "Float", "new; point"),
    ("sumall meanall", "Float", "lossy; odd"),
    ("meanall", FLOATS, "gappy"),
    ("varall stdall", FLOATS, "gappy 0; gappy 1; lossy 5; one 1"),
    ("normall", FLOATS, "gappy 0; gappy 1; gappy 2; gappy 2.5; gappy inf"),
    ("dist", FLOATS, "a tall 2; a b 1; a b 0; a b inf; a v3 2"),
    ("neg abs sign", ALL, "new turned"),
    ("neg abs sign ceil floor round trunc frac", "Float", "new odd; a a; gappy b; cube b; new point; a new"),
    ("round", FLOATS, "new halves"),
    (TRANSCENDENTAL, "Float", "new unit; new odd"),
    (TRANSCENDENTAL, "Double", "unit unit"),
    ("digamma", FLOATS, "new unit; a a"),
    ("polygamma", FLOATS, "new 0 unit; new 1 unit"),
    ("add sub mul div fmod remainder lshift rshift pow cmaxValue cminValue", ALL, "new turned 3"),
    ("add sub mul div fmod remainder", SOME, "a a -2; gappy b 2.5"),
    ("add mul div fmod remainder pow", "Float", "new odd 0; new odd -0.5"),
    ("lshift rshift", "Float", "new a -1.5"),
    ("lshift rshift", "Int Byte", "a a 0; new a 7"),
    ("div fmod remainder", "Int", "new a 0"),
    ("pow", "Int", "new a -1"),
    ("tpow", ALL, "new 2 counts; new 2 b"),
    ("add_scaled sub_scaled", ALL, "new turned 50 3"),
    ("clamp", SOME, "new turned 1 9; a a 9 1"),
    ("clamp", "Float", "new odd -1 0.25"),
    ("bitand bitor bitxor", f"Float {INTEGERS}", "new turned 13"),
    ("cbitand cbitor cbitxor", "Float Char Long", "new turned tall; a a b; new a v3"),
    ("cadd csub", ALL, "new a 3 b; new turned -2 tall"),
    ("cadd csub", "Float", "a a 0.5 a; flat a 2 flat; gappy a 1 b; cube a 1 b; new a 1 v3; new a 1 one; new odd 0 odd"),
    ("cmul cdiv cfmod cremainder cmax cmin", "Float Int", WITH_TENSOR),
    ("cmul cdiv cmax", "Float Int", "tall a tall"),
    ("cmul cdiv cfmod cremainder cmax cmin", "Double Byte Char Short Long", "new turned b"),
    ("cdiv cfmod cremainder", "Float", "new a counts"),
    ("cpow clshift crshift", ALL, "new turned counts"),
    ("cpow", "Float Int", "new counts b"),
    ("clshift crshift", "Float", "a a tall"),
    ("atan2", "Float", WITH_TENSOR + "; new odd a"),
    ("addcmul addcdiv", ALL, "new a 3 turned tall"),
    ("addcmul addcdiv", "Float Int", "a a -2 flat b; new a 1 b v3"),
    ("lerp", FLOATS, "new a tall 0.25; a a b 1.5; new a v3 0.5"),
    ("dirichlet_grad", FLOATS, "new unit positive total; new unit positive flat"),
    ("addmv", SOME, "new 2 v2 3 turned v3; v2 1 v2 -1 a v3; new 1 one 1 a v3; new 1 v2 1 a v2"),
    (
        "addmm",
        SOME,
        "new 2 b 3 turned square; gappy 2 b 3 a square; gappy 1 gappy 2 a square; new 1 v3 1 a square; new 1 a 1 a b",
    ),
    ("addmm", "Float", "new 0 odd 1 a square"),
    ("addr", SOME, "new 2 turned 3 v2 v3; a 0 a 1 v2 v3; new 1 a 1 v3 v2"),
    ("addbmm", SOME, "new 2 tall 3 cube batch; new 1 v2 1 cube batch"),
    ("baddbmm", SOME, "new 2 sums 3 cube batch; sums 1 sums 1 cube batch; new 1 tall 1 cube batch"),
    ("match", SOME, "new a square 2; cube turned b 1; new a tall 1; new batch batch 1"),
    ("max min median", SOME, "new new2 turned 1 0; v2 at a 1 0; new new2 cube 1 1; new new2 v3 0 0; new new2 a 2 0"),
    ("max min median", "Double", "column new turned 1 0; v2 at a 1 1; new new2 a -1 0; new new2 point 0 0"),
    ("kthvalue", SOME, "new new2 turned 1 1 0; new new2 cube 3 2 1; new new2 a 0 1 0; new new2 a 4 1 0"),
    ("mode", SOME, "new new2 repeats 1 0; new new2 turned 0 1"),
    ("sum prod", ALL, "new turned 1 0"),
    ("sum prod mean", "Double", "new cube 1 1; column a 1 0; v3 a 0 0; new v3 0 0; new a -1 0; new a 2 0; new odd 0 0"),
    ("std var", FLOATS, "new turned 1 0 0; new turned 1 1 1; new one 0 1 0; column a 1 7 0"),
    ("norm", FLOATS, "new turned 2 1 0; new a 0 0 1; new a 1.5 1 1; new a inf 0 0"),
    ("renorm", FLOATS, "new turned 2 0 100; a a 1 1 5; new a 0 0 1; new v3 2 0 1"),
    ("cumsum cumprod", ALL, "new turned 1"),
    ("cumsum cumprod", "Float", "a a 0; gappy a 1; new a 2"),
    ("trace", SOME, "square; turned; v3"),
    ("cross", SOME, "new a b 1; new square square -1; new turned b -1; new a b 0; new a tall 1"),
    ("zerosLike onesLike", SOME, "new turned; gappy a; cube v3"),
    ("diag", SOME, "new v3 0; new v2 -1; cube turned 1; new a -1; new cube 0"),
    ("eye", SOME, "new 2 3; cube 2 0; gappy 2 3; new 2 -1"),
    ("arange range", SOME, "new 1 7 2; new 7 1 -3; new 0 1 0; new 3 1 1; new 2 2 1; a 0 5 1; a 0 6 1; new 1 8 3"),
    ("arange range", FLOATS, "new 0 1 0.25; new 0 0.3 0.1; cube 1 2 0.3"),
    ("linspace logspace", FLOATS, "new -1 2 4; turned 0 1 6; new 2 2 1; cube 1 0 3; new 0 1 -1"),
    ("sort", SOME, "new new2 turned 1 0; gappy gappy turned 0 1; a new a 1 2; new new2 a 2 0"),
    ("topk", SOME, "new new2 turned 2 1 0 1; cube new turned 1 0 1 1; new new2 a 4 1 1 1"),
    ("tril triu", SOME, "new square 0; a a 1; gappy turned -1; new v3 0; new cube 0"),
    ("cat", SOME, "new a turned 0; cube a column 1; new new2 a 1; new a square 1; new a b 2"),
    ("catArray", SOME, "new [a,turned,b] 3 1; new [a,square,v2] 2 0; new [a,v3] 2 0"),
    ("equal", SOME, "a a; a b; b flat"),
    ("equal", "Float", "odd odd"),
    (" ".join(f"{order}Value{t}" for order in ORDERS for t in ("", "T")), "Float Char", "new turned 9.75"),
    (" ".join(f"{order}Tensor{t}" for order in ORDERS for t in ("", "T")), "Float Char", "new a b; new2 a tall"),
    ("ltValue neValue geValueT", "Float", "new odd 0; gappy a 0; cube a 0"),
    ("eqValue", "Float", "new unit 0.1"),
    ("ltTensor eqTensorT", "Float", "new odd odd; new a v3"),
    ("leTensorT", "Float", "a a b"),
    ("histc", FLOATS, "new gappy 4 -8 8; cube gappy 5 0 0; new one 3 0 0; new counts 7 0 7"),
    ("bhistc", FLOATS, "new gappy 4 -8 8; cube square 5 0 0; new odd 2 -3 1; new counts 7 0 7; new v3 2 0 1"),
    ("numel nElement nDimension storageOffset isContiguous sizeDesc storage", "Double", "gappy; a; new; point"),
    ("size stride", "Double", "gappy 0; gappy 1; gappy 2; gappy -1"),
    ("isSameSizeAs isSetTo", "Double", "a a; a b; a flat"),
    ("new", "Double Char", ""),
    ("newWithTensor newClone newContiguous", "Double", "gappy; turned; a"),
    ("newWithSize1d", "Double Byte", "3; 0"),
    ("newWithSize2d", "Double", "2 3"),
    ("newWithSize3d", "Double", "2 1 3"),
    ("newWithSize4d", "Double", "2 3 1 2"),
    ("resize1d", "Double", "gappy 4; a 9; a 0"),
    ("resize2d", "Double", "gappy 2 3; gappy 3 2; turned 3 2; new 2 2"),
    ("resize3d", "Double", "cube 2 2 2"),
    ("resize4d", "Double", "cube 2 1 3 2"),
    ("resize5d", "Double", "cube 2 1 3 2 2"),
    ("resizeAs", "Double", "gappy a; cube turned; a point"),
    ("resizeNd", "Double", "cube 2 [2,3,9] _; cube 2 [2,3] [1,4]; gappy 2 [2,3] [-1,2]; cube 2 [2,3] [-1,2]"),
    ("set", "Double Byte", "new gappy; a a; a point"),
    ("setStorageNd", "Double", "a cube 2 2 [2,3] [1,5]; a cube 1 2 [3,2] _"),
    ("freeCopyTo", "Double", "b gappy"),
    ("get1d", ALL, "v3 2; v3 3"),
    ("get1d", "Double", "v3 -1; a 0; point 0"),
    ("get2d", "Double", "gappy 1 2; gappy 2 0; v3 0 0"),
    ("get3d", "Double", "batch 1 3 1"),
    ("get4d", "Double", "thin 0 2 0 1"),
    ("set1d", ALL, "v3 1 -7.5; v3 3 0"),
    ("set2d", "Double", "gappy 1 2 5; gappy 0 3 5"),
    ("set3d", "Double", "batch 1 3 0 5"),
    ("set4d", "Double", "thin 0 1 0 1 5"),
    ("squeeze", "Double", "new thin; thin _; new one"),
    ("squeeze1d", "Double", "new thin 2; thin _ 1; new one 0; new thin 4"),
    ("unsqueeze1d", "Double", "new gappy 0; a _ 2; new a 3; new a -1"),
]

for view, arguments in {
    "Narrow": ["gappy 1 1 2", "cube 2 3 2", "cube 0 -1 1", "cube -1 0 1"],
    "Select": ["gappy 1 2", "v3 0 1", "cube 0 2", "cube 0 -1"],
    "Transpose": ["cube 0 2", "gappy 1 1", "a 0 -1"],
    "Unfold": ["cube 2 2 2", "gappy 1 2 1", "a 1 4 1", "a 1 2 0"],
}.items():
    in_place = arguments[0].replace(" ", " _ ", 1)
    GROUPS.append((f"new{view}", "Double", "; ".join(arguments)))
    GROUPS.append((view.lower(), "Double", "; ".join([in_place, *(f"new {each}" for each in arguments)])))

for rank, geometry in enumerate(["3 4", "2 1 3 -1", "2 -1 2 3 2 1", "2 0 1 1 2 5 3 2"], 1):
    GROUPS.append((f"newWithStorage{rank}d", "Double Short", f"cube 2 {geometry}"))
    GROUPS.append((f"setStorage{rank}d", "Double", f"a cube 2 {geometry}"))

# The library lacks these, or has them only as C++, so NumPy answers.
GROUPS += [
    ("zeros ones", SOME, "new [2,3]; gappy [2,3]; cube [5]; new [-1]"),
    ("reshape", SOME, "new turned [3,2]; gappy tall [2,3]; turned turned [6]; new a [4]"),
    ("preserveReduceDimSemantics", "Float", "v3 2 0 0; v3 2 1 0; v3 2 1 1; a 2 0 0; new 2 0 0"),
    ("newSizeOf newStrideOf", "Double", "gappy; point"),
    ("isSize", "Double", "a [2,3]; a [6]"),
    ("newExpand", "Double", "column [3,2,4]; a [2,4]"),
    ("expand", "Double", "new v3 [2,3]; column column [2,2]; new v3 [2]"),
    ("expandNd", "Double", "[new,new2] [column,v3] 2; [v3,column] [column,v3] 2; [new,new2] [v2,v3] 2"),
    ("newView", "Double", "cube [6,-1]; turned [6]; a [4]"),
    ("newWithSize", "Double Int", "[2,3] _; [2,3] [1,2]; [-2] _"),
    ("newWithStorage", "Double Int", "cube 3 [2,3] _; cube 3 [2,3] [1,7]; cube 19 [2,3] _"),
    ("setStorage", "Double", "a cube 3 [3,2] _; a cube 0 [4,2] [0,23]; a cube 1 [4,2] [0,23]"),
    ("resize", "Double", "cube [2,3] _; cube [2,3] [1,4]; gappy [2,3] _"),
    ("maskedFillByte", "Char", "turned mask_tall -1; a mask_two 1; a mask_short 1"),
    ("maskedCopyByte", "Char", "turned mask_tall b; a mask v2; a mask_two b"),
    ("maskedSelectByte", "Char", "new turned mask_tall; cube a mask_none; new a mask_two"),
]


def parse(word: str) -> Any:
    if word.startswith("["):
        return [parse(item) for item in word[1:-1].split(",")]
    if word == "_" or word in TENSORS:
        return None if word == "_" else word
    return int(word) if word.lstrip("-").isdigit() else float(word)


def cases() -> Iterator[tuple[str, str, list[Any]]]:
    for functions, kinds, calls in GROUPS:
        for function in functions.split():
            for kind in kinds.split():
                yield from ((kind, function, [parse(word) for word in call.split()]) for call in calls.split(";"))
