<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.cyclescope.Dashboard</id>
  <name>cyclescope</name>
  <summary>Live performance counters and worst-case latency</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      This usually takes 40 µs and sometimes 3 ms. When, how often, and why? cyclescope keeps every call of the scopes
      that you mark, next to the program's counters, and shows them as timelines, cost tables and histograms, live or
      from a saved session. It needs no root and no hardware counters.
    </p>
  </description>
  <launchable type="desktop-id">cyclescope.desktop</launchable>
  <provides>
    <binary>cyclescope-gui</binary>
    <mediatype>application/x-cyclescope</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
