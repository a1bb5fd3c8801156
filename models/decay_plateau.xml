<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="decay_plateau" name="Decay to a plateau" substanceUnits="au" timeUnits="h" extentUnits="au">
    <notes>
      <body xmlns="http://www.w3.org/1999/xhtml">
        <p>After translation is blocked, fluorescence follows amplitude · 2^(−t / half_life) + plateau.</p>
        <p>Model M2 in Section 6.2 of Hug S (2014). From low-dimensional model selection to high-dimensional inference: tailoring Bayesian methods to biological dynamical systems. Thesis, Technische Universität München.</p>
      </body>
    </notes>
    <listOfUnitDefinitions>
      <unitDefinition id="h">
        <listOfUnits>
          <unit kind="second" exponent="1" scale="0" multiplier="3600"/>
        </listOfUnits>
      </unitDefinition>
      <unitDefinition id="au">
        <listOfUnits>
          <unit kind="dimensionless" exponent="1" scale="0" multiplier="1"/>
        </listOfUnits>
      </unitDefinition>
    </listOfUnitDefinitions>
    <listOfCompartments>
      <compartment id="cytoplasm" name="Cytoplasm" spatialDimensions="3" size="1" units="litre" constant="true"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="protein" name="Fluorescent protein" compartment="cytoplasm" substanceUnits="au" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
    </listOfSpecies>
    <listOfParameters>
      <parameter id="amplitude" name="Amplitude α" value="300000" units="au" constant="true"/>
      <parameter id="half_life" name="Half-life β" value="2.3" units="h" constant="true"/>
      <parameter id="plateau" name="Plateau γ" value="20000" units="au" constant="true"/>
    </listOfParameters>
    <listOfInitialAssignments>
      <initialAssignment symbol="protein">
        <math xmlns="http://www.w3.org/1998/Math/MathML">
          <apply>
            <plus/>
            <ci> amplitude </ci>
            <ci> plateau </ci>
          </apply>
        </math>
      </initialAssignment>
    </listOfInitialAssignments>
    <listOfReactions>
      <reaction id="degradation" name="Degradation" reversible="false">
        <listOfReactants>
          <speciesReference species="protein" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML" xmlns:sbml="http://www.sbml.org/sbml/level3/version2/core">
            <apply>
              <times/>
              <apply>
                <divide/>
                <apply>
                  <ln/>
                  <cn sbml:units="dimensionless" type="integer"> 2 </cn>
                </apply>
                <ci> half_life </ci>
              </apply>
              <ci> protein </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="supply" name="Residual supply" reversible="false">
        <listOfProducts>
          <speciesReference species="protein" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML" xmlns:sbml="http://www.sbml.org/sbml/level3/version2/core">
            <apply>
              <times/>
              <apply>
                <divide/>
                <apply>
                  <ln/>
                  <cn sbml:units="dimensionless" type="integer"> 2 </cn>
                </apply>
                <ci> half_life </ci>
              </apply>
              <ci> plateau </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
