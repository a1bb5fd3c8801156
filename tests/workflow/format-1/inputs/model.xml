<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="dimerization" name="Dimerization" substanceUnits="mole" timeUnits="s" extentUnits="mole">
    <notes>
      <body xmlns="http://www.w3.org/1999/xhtml">
        <p>Two monomers bind irreversibly, by mass action.</p>
        <p>Example 2.6 of Hug S (2014). From low-dimensional model selection to high-dimensional inference: tailoring Bayesian methods to biological dynamical systems. Thesis, Technische Universität München.</p>
      </body>
    </notes>
    <listOfUnitDefinitions>
      <unitDefinition id="s">
        <listOfUnits>
          <unit kind="second" exponent="1" scale="0" multiplier="1"/>
        </listOfUnits>
      </unitDefinition>
      <unitDefinition id="per_M_per_s">
        <listOfUnits>
          <unit kind="mole" exponent="-1" scale="0" multiplier="1"/>
          <unit kind="litre" exponent="1" scale="0" multiplier="1"/>
          <unit kind="second" exponent="-1" scale="0" multiplier="1"/>
        </listOfUnits>
      </unitDefinition>
    </listOfUnitDefinitions>
    <listOfCompartments>
      <compartment id="vessel" name="Reaction vessel" spatialDimensions="3" size="1" units="litre" constant="true"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="monomer" name="Monomer Z1" compartment="vessel" initialConcentration="2" substanceUnits="mole" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="dimer" name="Dimer Z2" compartment="vessel" initialConcentration="0" substanceUnits="mole" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
    </listOfSpecies>
    <listOfParameters>
      <parameter id="xi" name="Dimerization rate constant ξ" value="5" units="per_M_per_s" constant="true"/>
    </listOfParameters>
    <listOfReactions>
      <reaction id="binding" name="Dimerization" reversible="false">
        <listOfReactants>
          <speciesReference species="monomer" stoichiometry="2" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="dimer" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML" xmlns:sbml="http://www.sbml.org/sbml/level3/version2/core">
            <apply>
              <times/>
              <ci> vessel </ci>
              <ci> xi </ci>
              <apply>
                <power/>
                <ci> monomer </ci>
                <cn sbml:units="dimensionless" type="integer"> 2 </cn>
              </apply>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
