"""The numba type of a record: a pointer to a struct on the entry's stack.

numba passes a tuple as all the numbers within it, a dozen for each array. Writing and optimising
that code for each call of a helper is slow. Once the helpers are inlined, LLVM removes the struct.
"""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel import DataModelManager
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model


class Struct(types.Type):
    def __init__(self, fields: dict[str, object]) -> None:
        self.fields = fields
        super().__init__(f"Record({', '.join(f'{k}: {v}' for k, v in fields.items())})")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        """Its part in a function's symbol, which has a serial number as well."""
        return "Record", ()


@register_model(Struct)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, kind: Struct) -> None:
        members = [manager.lookup(each).get_value_type() for each in kind.fields.values()]
        super().__init__(manager, kind, ir.LiteralStructType(members).as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = Struct

    def generic_resolve(self, kind: Struct, name: str) -> types.Type | None:
        return kind.fields.get(name)


@lower_getattr_generic(Struct)
def _read(
    _context: object, builder: ir.IRBuilder, kind: Struct, pointer: object, name: str
) -> ir.Value:
    return builder.load(cgutils.gep_inbounds(builder, pointer, 0, list(kind.fields).index(name)))


def make_struct(builder: ir.IRBuilder, values: list[ir.Value]) -> ir.Value:
    with builder.goto_entry_block():
        pointer = builder.alloca(ir.LiteralStructType([each.type for each in values]))
    for n, value in enumerate(values):
        builder.store(value, cgutils.gep_inbounds(builder, pointer, 0, n))
    return pointer
