"""The parts of ``plugin.xml`` that lay out a panel: groups, conditions, sliders and 3D widgets."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement

from parablocks import catalog
from parablocks.bridge.pipeline.algorithm import Filter
from parablocks.operations import parameters
from parablocks.operations.array_choice import ArrayChoice
from parablocks.operations.conditions import AllOf, AnyOf, Condition, HasValue, Not
from parablocks.operations.parameters import Declaration, Port

_LAST_GROUPS = "Units", "Cells", "Parallel"  # few users need these


def add(parent: Element, tag: str, /, **attributes: object) -> Element:
    """Add a child. An attribute that is a keyword of Python's is given with a final underscore."""
    return SubElement(parent, tag, {key.rstrip("_"): str(v) for key, v in attributes.items()})


def add_property(proxy: Element, kind: str, name: str, /, **attributes: object) -> Element:
    return add(proxy, f"{kind}Property", name=name, **attributes)


def hints_of(element: Element) -> Element:
    """ParaView reads only one ``Hints`` of each element."""
    hints = element.find("Hints")
    return add(element, "Hints") if hints is None else hints


def require(domain: Element, **properties: str) -> None:
    """Have ``domain`` depend on properties. Each keyword is a property's function there."""
    required = add(domain, "RequiredProperties")
    for function, name in properties.items():
        add(required, "Property", name=name, function=function)


def in_panel_order(cls: type[Filter]) -> list[Declaration]:
    """The inputs and the properties without a group, and then the groups."""

    def place(declaration: Declaration) -> int:
        if declaration.group in _LAST_GROUPS:
            return 2 + _LAST_GROUPS.index(declaration.group)
        return 1 if declaration.group else 0

    return sorted(cls.declared(Declaration), key=place)


def add_groups(proxy: Element, cls: type[Filter]) -> None:
    """Put the properties under their headings, and those that place seeds into 3D widgets."""
    in_widgets = _add_seed_widgets(proxy, cls) if hasattr(cls, "SeedType") else set()
    groups: dict[str, Element] = {}
    for declaration in cls.declared(Declaration):
        heading = declaration.group
        if heading and isinstance(declaration, parameters.Listing):
            heading = catalog.label(declaration.name)  # ParaView shows no label beside a list
        if heading and declaration.name not in in_widgets:
            if heading not in groups:
                groups[heading] = add(proxy, "PropertyGroup", label=heading)
            add(groups[heading], "Property", name=declaration.name)


def show_only_if(element: Element, cls: type[Filter], condition: Condition) -> None:
    """Have the panel show a property or a 3D widget only while ``condition`` holds."""
    parent = hints_of(element)
    if isinstance(condition, AllOf | AnyOf):
        parent = add(parent, "PropertyWidgetDecorator", type="CompositeDecorator")
    _add_condition(parent, cls, condition)


def add_value_slider(element: Element, cls: type[Filter], parameter: parameters.Real) -> None:
    """A slider over the range of the chosen array, or of its chosen component."""
    domain = add(element, "ArrayRangeDomain", name="range", default_mode=parameter.from_range)
    needed = {"Input": "Input", "ArraySelection": cls.declared(ArrayChoice)[0].name}
    if components := cls.declared(parameters.Component):
        needed["ComponentSelection"] = components[0].name
    require(domain, **needed)


def add_persistence_slider(proxy: Element, element: Element) -> None:
    """A slider from 0 to 1. ``client/sliders.py`` moves its end for an absolute threshold."""
    ends = _add_client_property(proxy, "DoubleVector", "PersistenceRange", 0, 1)
    ends.set("information_only", "1")
    domain = add(element, "DoubleRangeDomain", name="range", min=0, max=1, resolution=1000)
    require(domain, Range="PersistenceRange")
    add(hints_of(element), "NoDefault")


def move_to_subproxy(proxy: Element, element: Element, alias: str) -> None:
    """Give the property ``element`` a second name, as ``bridge/pipeline/aliases.py`` explains."""
    subproxy = proxy.find("SubProxy[@command='AddAliasRelay']")
    if subproxy is None:
        subproxy = add(proxy, "SubProxy", command="AddAliasRelay")
        path, maker = "parablocks.bridge.pipeline.aliases.AliasRelay", "vtkSIPythonSourceProxy"
        add(subproxy, "SourceProxy", name="Relay", class_=path, si_class=maker)
        add(subproxy, "ExposedProperties")
    relay, exposed = subproxy
    proxy.remove(element)
    relay.append(element)
    element.set("label", catalog.label(alias))
    add(exposed, "Property", name=element.get("name"))
    add(exposed, "Property", name=element.get("name"), exposed_name=alias)
    add(hints_of(proxy), "Property", name=alias, show=0)  # or the panel would have it twice


def _add_seed_widgets(proxy: Element, cls: type[Filter]) -> set[str]:
    """A line, a box and a sphere. Returns the names of the properties that they show.

    ParaView's box has a position and lengths, and ours two corners. ``client/seed_widgets.py``
    keeps them in step. A client that cannot run it shows the box's diagonal as a line.
    """
    _add_client_property(proxy, "IntVector", "HasBoxWidget", 0)
    _add_client_property(proxy, "IntVector", "BoxIsRelative", 0)
    _add_client_property(proxy, "DoubleVector", "BoxReference", 0, 1, 0, 1, 0, 1)
    _add_client_property(proxy, "DoubleVector", "BoxPosition", 0, 0, 0).set("label", "Position")
    _add_client_property(proxy, "DoubleVector", "BoxLength", 1, 1, 1).set("label", "Length")

    def add_widget(shape: str, shown_if: Condition, **properties: str) -> None:
        group = add(proxy, "PropertyGroup", label=shape, panel_widget=f"Interactive{shape}")
        for function, name in (properties | {"Input": "Input"}).items():
            add(group, "Property", name=name, function=function)
        show_only_if(group, cls, AllOf(("SeedSource", None), shown_if))

    has_corners = Not(("SeedType", "Sphere"))
    is_box = AllOf(Not(("SeedType", "Line", "Sphere")), ("HasBoxWidget", 1))
    is_line = AllOf(has_corners, AnyOf(("SeedType", "Line"), ("HasBoxWidget", 0)))
    # ParaView puts a widget in the place of the first visible property that no later group has. So
    # the box names Point2, and a last group takes Input, which the widgets' buttons need.
    add_widget("Line", is_line, Point1WorldPosition="Point1", Point2WorldPosition="Point2")
    reference = {"UseReferenceBounds": "BoxIsRelative", "ReferenceBounds": "BoxReference"}
    add_widget(
        "Box", is_box, Position="BoxPosition", Scale="BoxLength", Place="Point2", **reference
    )
    add_widget("Sphere", ("SeedType", "Sphere"), Center="Center", Radius="Radius")
    add(add(proxy, "PropertyGroup", panel_visibility="never"), "Property", name="Input")
    return {"Point1", "Point2", "Center", "Radius"}


def _add_client_property(proxy: Element, kind: str, name: str, *values: int) -> Element:
    """A property that never reaches the filter, a script or a state file."""
    element = add_property(proxy, kind, name, is_internal=1, number_of_elements=len(values))
    element.set("default_values", " ".join(map(str, values)))
    return element


def _add_condition(parent: Element, cls: type[Filter], condition: Condition) -> None:
    if isinstance(condition, AllOf | AnyOf):
        expression = add(parent, "Expression", type="and" if isinstance(condition, AllOf) else "or")
        for each in condition.conditions:
            _add_condition(expression, cls, each)
    elif isinstance(condition, Not):
        decorator = _add_decorator(parent, cls, condition.condition)
        decorator.set("inverse" if decorator.get("property") else "exclude", "1")
    else:
        _add_decorator(parent, cls, condition)


def _add_decorator(parent: Element, cls: type[Filter], condition: HasValue) -> Element:
    name, *values = condition
    declaration = getattr(cls, str(name), None)
    if isinstance(declaration, parameters.Choice):
        values = [str(declaration.normal(label)) for label in values]
    words = " ".join("null" if value is None else str(value) for value in values)
    decorator = add(parent, "PropertyWidgetDecorator", mode="visibility")
    if isinstance(declaration, Port) and values != [None]:
        decorator.attrib.update(type="InputDataTypeDecorator", name=words)
        return decorator
    decorator.attrib.update(type="GenericDecorator", property=str(name))
    if isinstance(declaration, ArrayChoice):
        decorator.attrib.update(number_of_components=words, index="4")
    else:
        decorator.set("value" if len(values) == 1 else "values", words)
    return decorator
