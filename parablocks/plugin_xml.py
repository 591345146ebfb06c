"""Prints ``plugin.xml``, ParaView's description of the filters, from their declarations."""

from __future__ import annotations

from xml.etree.ElementTree import Comment, Element, indent, tostring

from parablocks import catalog, panel_xml, plugin_file
from parablocks.bridge.pipeline.algorithm import Filter
from parablocks.io.volume_settings import FileBeside, Suggested
from parablocks.io.vtk.block_writer import BlockFileWriter
from parablocks.io.vtk.declarations import (
    ArraySelection,
    FilesToRead,
    FileToWrite,
)
from parablocks.io.vtk.reader import Reader
from parablocks.operations import parameters
from parablocks.operations.array_choice import ArrayChoice, ArrayNames
from parablocks.panel_xml import add, add_property, hints_of, require


def plugin_xml(*own: type[Filter]) -> str:
    """The text of the XML file that describes filters to ParaView.

    Args:
        own: The classes of your own plugin. With none, those of Parablocks are described.
    """
    classes = {f"{cls.__module__}.{cls.__name__}": cls for cls in own} or catalog.filter_classes()
    root = Element("ServerManagerConfiguration")
    by = "" if own else " by 'make generated'"
    root.append(Comment(f" Made{by} from the filters' declarations. "))
    groups = {n: add(root, "ProxyGroup", name=n) for n in ("sources", "filters", "writers")}
    for path, cls in classes.items():
        usual = "filters" if cls.declared(parameters.Port) else "sources"
        _proxy(groups["writers" if issubclass(cls, BlockFileWriter) else usual], path, cls)
    misc = add(root, "ProxyGroup", name="misc")
    if not own:  # by this proxy, use_radix_k reaches the ranks that do not run the script
        proxy = _python_proxy(misc, "RadixKHook", class_="parablocks.render.hook.RadixKHook")
        radices = parameters.Integers("")
        radices.name = "Radices"
        _list(proxy, radices)
        add_property(proxy, "Proxy", "View", command="SetView", null_on_empty=1)
    plugin_file.add_loader(root, own[0].__name__ if own else "")
    indent(root)
    return tostring(root, "unicode") + "\n"


def _python_proxy(group: Element, name: str, /, **attributes: object) -> Element:
    # A WriterProxy in Python would abort ParaView when it is given a time.
    return add(group, "SourceProxy", name=name, **attributes, si_class="vtkSIPythonSourceProxy")


def _proxy(group: Element, path: str, cls: type[Filter]) -> None:
    proxy = _python_proxy(group, cls.__name__, label=catalog.label(cls.__name__), class_=path)
    text = catalog.paragraphs(cls)
    add(proxy, "Documentation", short_help=text[0], long_help=text[0]).text = " ".join(text)

    for declaration in panel_xml.in_panel_order(cls):
        if isinstance(declaration, parameters.Port):
            element = _input(proxy, cls, declaration)
        elif isinstance(declaration, ArrayChoice):
            element = _array(proxy, declaration)
        elif isinstance(declaration, ArraySelection):
            element = _selection(proxy, declaration)
        elif isinstance(declaration, parameters.Listing):
            element = _list(proxy, declaration)
        elif isinstance(declaration, parameters.Text):
            element = _text(proxy, declaration)
        else:
            assert isinstance(declaration, parameters.Parameter)
            element = _value(proxy, cls, declaration)
        element.set("label", catalog.label(declaration.name))
        if declaration.advanced:
            element.set("panel_visibility", "advanced")
        if declaration.shown_if:
            panel_xml.show_only_if(element, cls, declaration.shown_if)
        add(element, "Documentation").text = declaration.help
        if declaration.alias:
            panel_xml.move_to_subproxy(proxy, element, declaration.alias)
    panel_xml.add_groups(proxy, cls)

    outcomes = ["LastError", "LastWarning", "LastReport", "LastArray"]
    for name in [*outcomes, "FileEnding"] if hasattr(cls, "GetFileEnding") else outcomes:
        outcome = add_property(
            proxy, "StringVector", name, command=f"Get{name}", information_only=1
        )
        outcome.attrib.update(number_of_elements="1", panel_visibility="never")
        add(outcome, "SimpleStringInformationHelper")

    for index, name in enumerate(cls.OUTPUTS if len(cls.OUTPUTS) > 1 else ()):
        add(proxy, "OutputPort", name=name, index=index, id=f"port{index}")

    if hasattr(cls, "GetTimestepValues"):
        times = add_property(proxy, "DoubleVector", "TimestepValues", repeatable=1)
        times.attrib.update(information_only="1", panel_visibility="never")
        add(times, "TimeStepsInformationHelper")
    if issubclass(cls, Reader):
        _register_endings(proxy, "ReaderFactory", cls.ENDINGS, cls.FILES)
        if cls.SHARED_ENDINGS:
            # Unasked, ParaView takes the first reader in the order of their names. So the endings
            # that its own readers have go to a second proxy whose name comes after all of theirs.
            name, label = cls.__name__, f"Parablocks {catalog.label(cls.__name__)}"
            second = _python_proxy(group, f"yielding{name}", label=label, class_=path)
            second.attrib.update(base_proxygroup="sources", base_proxyname=name)
            _register_endings(second, "ReaderFactory", cls.SHARED_ENDINGS, cls.FILES)
    elif issubclass(cls, BlockFileWriter):
        _register_endings(proxy, "WriterFactory", cls.ENDINGS, cls.FILES)
    else:
        hints = hints_of(proxy)
        add(hints, "ShowInMenu", category="Parablocks")
        if cls.declared(parameters.Port):
            add(hints, "Visibility", replace_input=2)  # the input stays in sight as an outline


def _register_endings(proxy: Element, factory: str, endings: tuple[str, ...], files: str) -> None:
    extensions = " ".join(ending[1:] for ending in endings)
    add(hints_of(proxy), factory, extensions=extensions, file_description=files)


def _input(proxy: Element, cls: type[Filter], port: parameters.Port) -> Element:
    index = cls.declared(parameters.Port).index(port)
    element = add_property(
        proxy, "Input", port.name, command="SetInputConnection", port_index=index
    )
    groups = add(element, "ProxyGroupDomain", name="groups")
    for name in ("sources", "filters"):
        add(groups, "Group", name=name)
    types = add(element, "DataTypeDomain", name="input_type")
    for name in port.types:
        add(types, "DataType", value=name)
    # With no attribute_type, the arrays of points and cells are offered, and not the field data.
    for choice in cls.declared(ArrayChoice) if index == 0 else ():
        domain = add(element, "InputArrayDomain", name="input_array")
        if choice.components:
            domain.set("number_of_components", ",".join(map(str, choice.components)))
        if choice.role == "Vectors":  # the input may have only the components
            domain.set("optional", "1")
    if index == 0 and cls.declared(ArrayNames):
        add(element, "InputArrayDomain", name="input_array", optional=1)
    if port.optional:
        element.set("null_on_empty", "1")
        add(hints_of(element), "Optional")
    return element


def _array(proxy: Element, choice: ArrayChoice) -> Element:
    element = add_property(proxy, "StringVector", choice.name, command="SetInputArrayToProcess")
    element.attrib.update(number_of_elements="5", element_types="0 0 0 0 2")
    domain = add(element, "ArrayListDomain", name="array_list", attribute_type=choice.role)
    require(domain, Input="Input")
    return element


def _selection(proxy: Element, selection: ArraySelection) -> Element:
    common = {
        "command": f"Get{selection.where}DataArraySelection",
        "number_of_elements_per_command": 2,
        "element_types": "2 0",
        "si_class": "vtkSIDataArraySelectionProperty",
    }
    info = f"{selection.where}ArrayInfo"
    add_property(proxy, "StringVector", info, information_only=1, **common)
    element = add_property(proxy, "StringVector", selection.name, repeat_command=1, **common)
    element.set("information_property", info)
    require(add(element, "ArraySelectionDomain", name="array_list"), ArrayList=info)
    return element


def _text(proxy: Element, parameter: parameters.Text) -> Element:
    name = parameter.name
    if isinstance(parameter, Suggested):
        names = add_property(proxy, "StringVector", f"{name}Names", command=f"Get{name}Names")
        names.attrib.update(information_only="1", si_class="vtkSIDataArrayProperty")
    element = add_property(proxy, "StringVector", name, command=f"Set{name}")
    element.attrib.update(number_of_elements="1", default_values=parameter.initial)
    if isinstance(parameter, Suggested):
        require(add(element, "StringListDomain", name="array_list"), ArrayList=f"{name}Names")
    if isinstance(parameter, FileToWrite):
        _ask_for_file(element)
    if isinstance(parameter, FileBeside):
        add(element, "FileListDomain", name="files")
    return element


def _ask_for_file(element: Element) -> None:
    element.set("panel_visibility", "never")
    add(element, "FileListDomain", name="files")


def _vector_of(parameter: parameters.Parameter[object]) -> str:
    if isinstance(parameter, parameters.Text):
        return "StringVector"
    return "DoubleVector" if isinstance(parameter, parameters.Real) else "IntVector"


def _list(proxy: Element, parameter: parameters.Listing) -> Element:
    kind, name = _vector_of(parameter.each), parameter.name
    element = add_property(proxy, kind, name, command=f"Add{name}", clean_command=f"Clear{name}")
    element.attrib.update(repeat_command="1", number_of_elements_per_command="1")
    element.set("number_of_elements", "0")
    if isinstance(parameter, FilesToRead):
        _ask_for_file(element)
    if isinstance(parameter, ArrayNames):
        require(add(element, "ArrayListDomain", name="array_list"), Input="Input")
        add(hints_of(element), "NoDefault")  # or ParaView would choose all that there are
    return element


def _value(proxy: Element, cls: type[Filter], parameter: parameters.Parameter[object]) -> Element:
    kind, defaults = parameter, [parameter.initial]
    if isinstance(parameter, parameters.Triple):
        kind, defaults = parameter.each, defaults[0]
    element = add_property(proxy, _vector_of(kind), parameter.name, command=f"Set{parameter.name}")
    largest = parameters.LARGEST_REAL
    finite = (repr(max(min(value, largest), -largest)) for value in defaults)
    element.attrib.update(number_of_elements=str(len(defaults)), default_values=" ".join(finite))
    if isinstance(kind, parameters.Choice | parameters.OneOf):
        domain = add(element, "EnumerationDomain", name="enum")
        for number, text in kind.numbered.items():
            add(domain, "Entry", text=text, value=number)
    elif isinstance(kind, parameters.Flag) and len(defaults) == 1:
        add(element, "BooleanDomain", name="bool")
    elif isinstance(kind, parameters.Component):
        domain = add(element, "NumberOfComponentsDomain", name="components", enable_magnitude=1)
        require(domain, Input="Input", ArraySelection=cls.declared(ArrayChoice)[0].name)
    elif isinstance(kind, parameters.Integer):
        least = " ".join([str(kind.least)] * len(defaults))
        add(element, "IntRangeDomain", name="range", min=least)
    elif isinstance(kind, parameters.Persistence):
        panel_xml.add_persistence_slider(proxy, element)
    elif isinstance(kind, parameters.Real) and kind.from_range:
        panel_xml.add_value_slider(element, cls, kind)
    return element


if __name__ == "__main__":
    print(plugin_xml(), end="")
